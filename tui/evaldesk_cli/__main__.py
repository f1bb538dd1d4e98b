from evaldesk_cli.main import main

main()
