"""Playing one episode, with a policy or a program."""
