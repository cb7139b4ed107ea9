from riskcore.cli import main

main()
