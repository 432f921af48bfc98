# openapi.py adds the version, the server's pairs and limits, the key, and each request's fields, which come
# from the class that validates them.
openapi: 3.1.0
info:
  title: nmt serve
  description: >-
    Translates {pairs}, by LibreTranslate's protocol and by Apertium APy's. A request may have
    {limits.characters:,} characters in up to {limits.texts:,} texts, and a file {limits.file_bytes:,} bytes.
    Fields may come as JSON, as a form or in the query.

components:
  securitySchemes:
    key: {type: http, scheme: bearer}
  schemas:
    Text: &text {type: string}
    Texts: &texts {type: array, items: *text}
    Integer: &integer {type: integer}
    Origins: &origins
      type: array
      items: {type: string, enum: [machine, repaired, memory, correction]}
      description: Where each line came from. Left out if all are the machine's, and for `html`.
    Flag: &flag {type: boolean}
    Key: {type: string, format: password, description: "The key, unless it is sent as a bearer token."}
    Detected: &detected
      type: object
      required: [confidence, language]
      properties: {confidence: *integer, language: *text}
    Language: &language
      type: object
      required: [code, name]
      properties: {code: *text, name: *text}
  responses: &errors
    "400":
      description: A bad request, a pair that is not served, or a request over a limit.
      content: &error
        application/json:
          schema: {type: object, required: [error], properties: {error: *text}}
    "403":
      description: A missing or wrong key, a request from another web site, or a correction that is not taken.
      content: *error
    "429":
      description: The queue is full; try again after `Retry-After` seconds.
      content: *error
    "500":
      description: The server failed.
      content: *error

paths:
  /translate:
    post:
      summary: Translate (LibreTranslate)
      requestBody:
        required: true
        content: {application/json: {}, application/x-www-form-urlencoded: {}}
      responses:
        <<: *errors
        "200":
          description: Success.
          content:
            application/json:
              schema:
                type: object
                required: [translatedText]
                properties:
                  translatedText: {anyOf: [*text, *texts]}
                  detectedLanguage: {anyOf: [*detected, {type: array, items: *detected}]}
                  alternatives: {anyOf: [*texts, {type: array, items: *texts}]}
                  origins: {anyOf: [*origins, {type: array, items: *origins}]}
    get:
      summary: Translate (APy). An error comes as HTTP 200, with its status and reason inside
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                type: object
                required: [responseData, responseDetails, responseStatus]
                properties:
                  responseData:
                    type: [object, "null"]
                    required: [translatedText]
                    properties: {translatedText: *text}
                  responseDetails: {type: [string, "null"]}
                  responseStatus: *integer

  /detect:
    post:
      summary: Choose among the source languages
      requestBody:
        required: true
        content: {application/json: {}, application/x-www-form-urlencoded: {}}
      responses:
        <<: *errors
        "200":
          description: Success.
          content:
            application/json:
              schema: {type: array, items: *detected}

  /suggest:
    post:
      summary: Save a correction, which the next request gets
      requestBody:
        required: true
        content: {application/json: {}, application/x-www-form-urlencoded: {}}
      responses:
        <<: *errors
        "200":
          description: It is on the disk.
          content:
            application/json:
              schema: {type: object, required: [success], properties: {success: *flag}}

  /translate_file:
    post:
      summary: Translate a document
      requestBody:
        required: true
        content: {multipart/form-data: {}}
      responses:
        <<: *errors
        "200":
          description: Success.
          content:
            application/json:
              schema:
                type: object
                required: [translatedFileUrl, status, doubts, origins]
                properties:
                  translatedFileUrl: *text
                  status: {type: string, enum: [translated, partly translated, unchanged]}
                  doubts: {type: array, items: *text, description: Each with its place; the first 1000.}
                  origins: {type: object, additionalProperties: *integer, description: Passages by origin.}

  /download_file/{name}:
    get:
      summary: Fetch a translated document, at the address that /translate_file gave
      parameters:
        - {name: name, in: path, required: true, schema: *text}
      responses:
        "200": {description: The document., content: {application/octet-stream: {}}}
        "404": {description: It has expired.}

  /languages:
    get:
      summary: List the languages
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [code, name, targets]
                  properties: {code: *text, name: *text, targets: *texts}

  /listPairs:
    get:
      summary: List the pairs (APy)
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                type: object
                required: [responseData, responseDetails, responseStatus]
                properties:
                  responseData:
                    type: [array, "null"]
                    items:
                      type: object
                      required: [sourceLanguage, targetLanguage]
                      properties: {sourceLanguage: *text, targetLanguage: *text}
                  responseDetails: {type: [string, "null"]}
                  responseStatus: *integer

  /frontend/settings:
    get:
      summary: What a front end needs to know
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                type: object
                required: [charLimit, fileSizeLimit, frontendTimeout, apiKeys, keyRequired, suggestions,
                           filesTranslation, supportedFilesFormat, language]
                properties:
                  charLimit: *integer
                  fileSizeLimit: *integer
                  frontendTimeout: *integer
                  apiKeys: *flag
                  keyRequired: *flag
                  suggestions: *flag
                  filesTranslation: *flag
                  supportedFilesFormat: *texts
                  language:
                    type: object
                    required: [source, target]
                    properties: {source: *language, target: *language}

  /health:
    get:
      summary: Whether it is up, and what it has in hand
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                type: object
                required: [status, version, requests, documents]
                properties: {status: *text, version: *text, requests: *integer, documents: *integer}
