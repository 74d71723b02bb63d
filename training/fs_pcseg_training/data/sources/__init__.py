"""Each module finds the rooms of one kind of source. None leaves a room out: it reads it, or fails and says why."""
