"""Building a run: the plan of steps, the runner, and the steps themselves."""
