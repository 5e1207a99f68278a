"""What `auto`, `nsga2` and `tpe` share: learning the effect of each change, and breeding by it."""
