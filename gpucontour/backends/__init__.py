"""The primitives' protocol, its two forms, and the switch between them."""
