"""What trains any network: the loop, its plan, holdouts, checkpoints and distributed processes."""
