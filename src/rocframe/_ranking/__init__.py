"""From rows to tie blocks. `entry.ranking` is the one way in."""
