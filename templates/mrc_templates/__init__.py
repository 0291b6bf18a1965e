"""Jinja templates of the task modules. They lay out a plan and decide nothing."""
