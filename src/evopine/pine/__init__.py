"""Pine Script: generate, lint, verify and reconcile."""
