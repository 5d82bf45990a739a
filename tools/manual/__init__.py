"""The manual's reference pages, each made from the declarations that the product runs on."""
