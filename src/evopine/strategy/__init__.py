"""The recipe, input structures, the network, ensembles and the model file."""
