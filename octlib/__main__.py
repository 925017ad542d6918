from octlib.cli import main

main()
