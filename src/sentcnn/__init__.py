"""A fast sentence classifier that shows which phrases decided each answer."""
