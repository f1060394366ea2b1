"""What importing the search costs a command that does not train."""

import subprocess
import sys


def test_the_optimisers_are_not_loaded_until_a_search_starts():
    code = "import sys, evopine.training.fit; print({'cma', 'cmaes'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
