from ccmux.cli.main import main

main()
