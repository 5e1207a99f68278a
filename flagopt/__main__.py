from flagopt.cli import main

main()
