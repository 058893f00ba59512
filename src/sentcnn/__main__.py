from sentcnn.cli import main

main()
