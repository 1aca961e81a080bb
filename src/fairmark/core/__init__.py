"""What every task shares: scores, metrics, the task protocol, errors, limits and the parallel map."""
