from occedge.cli import main

main()
