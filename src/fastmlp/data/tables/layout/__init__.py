"""Where the data lies among the rows of a text file or sheet: titles, header, totals and footnotes."""
