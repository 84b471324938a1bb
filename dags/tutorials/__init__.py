"""Plain functions behind the tutorial DAGs."""
