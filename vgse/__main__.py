from vgse.cli import main

main()
