from fastmlp.cli.main import main

main()
