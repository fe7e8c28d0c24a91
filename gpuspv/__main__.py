from gpuspv.cli import main

main()
