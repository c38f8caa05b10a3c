"""What every kernel runs on: compilation, threads, memory limits and progress."""
