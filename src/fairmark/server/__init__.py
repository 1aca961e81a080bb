"""The challenge site and its worker. `opening.open_site` comes before any module that touches the database."""
