# Tests every change. From main and from version tags it also publishes the image, and deploys it if the repository has
# the variable DEPLOY_DESTINATION. docs/deploying.md has the set-up.
name: Test, publish and deploy

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

# One run of a branch at a time, so that an older commit is never deployed after a newer one.
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    container:
      image: rust:1.95-bookworm
      options: --init
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: rustup component add clippy rustfmt
      - run: .ci/run

  # The container above has no Docker engine.
  test-compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: scripts/test-compose --public-images

  build:
    if: github.event_name == 'push'
    needs: [test, test-compose]
    strategy:
      matrix:
        include:
          - { architecture: amd64, runner: ubuntu-24.04 }
          - { architecture: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
      - uses: docker/login-action@v3
        with: { registry: ghcr.io, username: "${{ github.actor }}", password: "${{ github.token }}" }
      - name: Build, play a match, and push
        env:
          ARCHITECTURE: ${{ matrix.architecture }}
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_SHA-$ARCHITECTURE
          docker build --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag "$image" .
          docker run --rm "$image" demo --seconds 5
          docker push "$image"

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      packages: write
    steps:
      - uses: docker/login-action@v3
        with: { registry: ghcr.io, username: "${{ github.actor }}", password: "${{ github.token }}" }
      - name: Join both architectures under the commit, and under the branch or tag
        run: |
          name=ghcr.io/${GITHUB_REPOSITORY,,}
          docker buildx imagetools create --tag "$name:$GITHUB_SHA" --tag "$name:$GITHUB_REF_NAME" \
            "$name:$GITHUB_SHA-amd64" "$name:$GITHUB_SHA-arm64"

  deploy:
    if: github.ref == 'refs/heads/main' && vars.DEPLOY_DESTINATION != ''
    needs: publish
    runs-on: ubuntu-24.04
    environment: production
    # Each game server may drain twice: once to update, and once to roll back.
    timeout-minutes: 90
    permissions:
      contents: read
      packages: read
    env:
      DESTINATION: ${{ vars.DEPLOY_DESTINATION }}
    steps:
      - uses: actions/checkout@v5
      - name: Set up SSH
        env:
          KEY: ${{ secrets.DEPLOY_SSH_KEY }}
          KNOWN_HOSTS: ${{ secrets.DEPLOY_KNOWN_HOSTS }}
        run: |
          umask 077
          mkdir -p ~/.ssh
          echo "$KEY" >~/.ssh/deploy
          echo "$KNOWN_HOSTS" >~/.ssh/known_hosts
          printf 'IdentityFile ~/.ssh/deploy\nStrictHostKeyChecking yes\nBatchMode yes\n' >~/.ssh/config
      - name: Let the host pull until this job ends
        env:
          TOKEN: ${{ github.token }}
        run: ssh "$DESTINATION" docker login ghcr.io --username github-actions --password-stdin <<<"$TOKEN"
      - run: deploy/over-ssh "$DESTINATION" "ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_SHA"
