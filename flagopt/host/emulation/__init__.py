"""What the programs that emulate a Cortex-M share: the Unicorn library, and a core on it."""
