#!/usr/bin/env python3
from oda_site.cli import main

if __name__ == "__main__":
    main(with_all_of_django=True)
