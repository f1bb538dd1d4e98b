"""Reading results, and what people say of them."""
