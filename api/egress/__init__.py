"""NetworkEgress (`spec`), and the annotations of its router (`router`, `targets`)."""
