from sightword_services.cli.main import main

main()
