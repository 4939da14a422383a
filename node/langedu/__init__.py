"""A blockchain of learning records that families, schools and venues keep together."""
