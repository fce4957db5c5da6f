"""From the checkers' results to the verdict: rules yield findings, and one function weighs them."""
