import sys

from trtview.cli.main import main

sys.exit(main())
