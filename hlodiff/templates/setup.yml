      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
      - name: Install the project
        # Add what your models import. JAX's version must be the baselines'.
        run: |
          uv venv --seed --python %%python "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/python" -m pip install %%pins
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
      - name: Fetch hlodiff
        env:
          SOURCE: ${{ vars.HLODIFF_SOURCE || '%%source' }}
          REVISION: ${{ vars.HLODIFF_REVISION || '%%revision' }}
        run: |
          git init --quiet .hlodiff
          git -C .hlodiff fetch --quiet --depth 1 -- "${SOURCE:?set the repository variable HLODIFF_SOURCE to the git URL of hlodiff}" "$REVISION"
          git -C .hlodiff checkout --quiet FETCH_HEAD
