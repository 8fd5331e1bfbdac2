"""Making HTTP requests, with the built-in transport or with the application's own."""
