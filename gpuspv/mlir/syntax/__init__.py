"""The parser, in layers: tokens, types, attributes, values and regions, then statements."""
