"""The work that every system is given. The peers import it too, all but `handlers`."""
