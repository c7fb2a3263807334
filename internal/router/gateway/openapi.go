package gateway

import (
	_ "embed" // for the document
	"net/http"
)

//go:embed openapi.json
var openAPI []byte

func serveOpenAPI(w http.ResponseWriter, _ *http.Request, _ map[string]string) {
	allowWrite(w)
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(openAPI)
}
