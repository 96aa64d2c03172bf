from suffice.cli.main import main

main()
