from outframe.cli import main

main()
