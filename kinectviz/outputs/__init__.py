"""Everything that frames can go to, other than a recording or the screen."""
