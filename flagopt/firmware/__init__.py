"""Reading a bare-metal image: its regions, its layout and its code."""
