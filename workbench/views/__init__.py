"""The pages of the app. Each module has a `page()`."""
