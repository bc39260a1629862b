# Publishes a tag. "Releasing" in CONTRIBUTING.md says what the repository must set.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

env:
  REGISTRY: ${{ vars.REGISTRY }}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          fetch-depth: 0 # some tests run the last release
          persist-credentials: false
      - id: check
        name: Check the tag and the registry
        run: |
          wanted="v$(make -s version)"
          if [ "$GITHUB_REF_NAME" != "$wanted" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but netsteward.__version__ needs $wanted."
            exit 1
          fi
          if [ -z "$REGISTRY" ]; then
            echo "::error::Set the repository variable REGISTRY, as HOST/PATH."
            exit 1
          fi
      - uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
        with:
          python-version: "3.11"
      - run: make lint test
      - name: Build
        run: |
          make release REPOSITORY="$REGISTRY/netsteward"
          image="$REGISTRY/netsteward:${GITHUB_REF_NAME#v}"
          test "$(docker run --rm "$image" --version)" = "netsteward ${GITHUB_REF_NAME#v}"
          docker save --output dist/image.tar "$image"
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6
        with:
          name: dist
          path: dist
          if-no-files-found: error

  # A job of its own, so that none of our code or its dependencies runs beside the credentials.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write # for the GitHub release
    steps:
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          name: dist
      - name: Push the image and the chart
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          helm registry login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          docker load --input image.tar
          docker push "$REGISTRY/netsteward:${GITHUB_REF_NAME#v}"
          helm push netsteward-*.tgz "oci://$REGISTRY/charts"
      - name: Attach the wheel and the chart to a GitHub release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          gh release create "$GITHUB_REF_NAME" netsteward-*.whl netsteward-*.tgz --verify-tag \
            --notes "See [the changelog]($GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/CHANGELOG.md)."
