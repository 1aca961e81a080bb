from fairmark.cli.main import main

main()
