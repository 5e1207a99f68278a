"""`flagopt check`: whether shipped flags still build, work and pay, and what a change costs."""
