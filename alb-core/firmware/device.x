/* The names of the board's interrupt handlers would go here. */
