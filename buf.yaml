version: v2
modules:
  - path: proto
    lint:
      use: [STANDARD, COMMENTS]
    breaking:
      use: [FILE]
  - path: internal
    lint:
      use: [BASIC, COMMENT_MESSAGE, COMMENT_ENUM, COMMENT_RPC]
      except: [PACKAGE_DIRECTORY_MATCH]
    breaking:
      use: [WIRE, RPC_NO_DELETE, SERVICE_NO_DELETE]
