"""A closer look at one picture: the data behind ``show``, ``explain`` and ``similar``, which ``report`` draws."""
