from landecho.cli.main import main

main()
