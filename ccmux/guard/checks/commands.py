"""The blocklist: for each rule, one pattern a line. patterns.py explains them."""

BLOCKLIST = {
    "database-drop": """
        dropdb|dropuser|pg_dropcluster|pg_resetwal !*_test|test_*
        mysqladmin|mariadb-admin drop
        pg_restore --clean|-c
        mongorestore --drop
        prisma migrate reset
        prisma db push --force-reset|--accept-data-loss
        drizzle-kit push* --force
        drizzle-kit drop
        supabase db reset
        supabase stop --no-backup
        rails|rake ... db:drop*|db:reset*|db:purge*|db:migrate:reset !RAILS_ENV=test
        rails|rake ... db:truncate_all|db:schema:load|db:seed:replant !RAILS_ENV=test
        manage.py|django-admin|django flush|reset_db|reset_schema
        manage.py|django-admin|django migrate * zero
        artisan|sail ... migrate:fresh|migrate:reset|migrate:refresh|db:wipe
        ace migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate
        console doctrine:database:drop|doctrine:schema:drop|doctrine:fixtures:load !--append
        mix ... ecto.drop|ecto.reset
        sequelize|sequelize-cli db:drop|db:migrate:undo:all
        typeorm|typeorm-ts-node-commonjs|mikro-orm schema:drop|schema:fresh|migration:fresh
        knex migrate:rollback --all
        alembic downgrade base
        flask db downgrade base
        flyway clean
        liquibase dropall|drop-all
        dbmate|migrate drop
        goose ... reset
        atlas schema clean
        diesel|sqlx database|db reset|drop
        dotnet ef database drop
        npm|pnpm|yarn|bun|make|just|task ... db:reset|db[_-]reset|db[:_-]drop|db[:_-]wipe|reset[:_-]db|drop[:_-]db
        npm|pnpm|yarn|bun ... db:push --force|--force-reset|--accept-data-loss
        turso db destroy
        wp db drop|reset|clean
        heroku pg:reset
        firebase firestore:delete|database:remove
        etcdctl del --prefix|--from-key
        influx bucket delete
        kafka-topics|kafka-topics.sh --delete
        neo4j-admin|rpk database|topic delete
        rabbitmqctl reset|force_reset|purge_queue|delete_queue|delete_vhost
        nats stream|kv purge|rm|del
    """,
    "infra-destroy": """
        terraform destroy
        terraform run|run-all|stack ... destroy !plan
        terraform ... apply -destroy|--destroy
        terraform state rm|push
        terraform workspace delete
        terraform force-unlock
        pulumi destroy|down !--preview-only
        pulumi stack rm
        cdk|aws-cdk|cdktf|cdk8s destroy
        serverless|sls|sst remove
        sam|amplify|copilot|eksctl|kops delete
        vagrant destroy
        minikube|kind|k3d ... delete --all
        kubectl delete !pod|pods|po|pod/*|pods/*|job|jobs|job/*
        kubectl delete --all|-A|--all-namespaces
        kubectl delete ns|namespace|namespaces
        kubectl drain
        helm uninstall|delete|del|un
        helmfile destroy|delete
        argocd app|cluster|proj delete
        flux uninstall|delete
        aws s3 rb
        aws s3 rm --recursive
        aws s3 sync ... s3://* --delete
        aws * delete-*|terminate-*|deregister-*|purge-*|batch-delete-*|schedule-key-deletion !delete-message*
        gcloud ... delete !config|read
        gcloud storage rm -r|-R|--recursive|gs://*[*]*
        gsutil rb
        gsutil rm -r|-R|gs://*[*]*
        bq rm
        az ... delete|purge|delete-batch
        azd down
        s3cmd|mc rb|rm|del
        rclone purge|delete
        doctl|hcloud|linode-cli|scw|oci|civo|vultr-cli|openstack|ibmcloud ... delete|destroy|terminate|rm
        heroku *:destroy|destroy
        fly ... destroy
        railway down|delete
        vercel remove|rm
        vercel project|projects|domains rm|remove
        netlify sites:delete
        wrangler ... delete !key|secret|--local
        supabase|neon|neonctl|pscale projects|branches|database|branch delete
        atlas clusters|projects delete
        firebase hosting:disable|functions:delete|hosting:sites:delete
        gh|glab repo delete|archive
        gh|glab release|secret|issue delete
        gh repo edit --visibility
        gh|glab api -X=DELETE|--method=DELETE|-XDELETE !*/comments/*|*/labels/*|*/reactions/*|*/requested_reviewers
        vault secrets|auth disable
        vault kv destroy
        nomad job stop -purge
    """,
    "api-delete": """
        stripe|sanity * delete
        aws ec2|rds stop-*|reboot-*
        gh pr close -d|--delete-branch
        rclone sync * *:* !-n|-i|--interactive
        rsync * ... *:* --del* !-n|--list-only
        gsutil rsync -d !-n
        gcloud storage rsync --delete-unmatched-destination-objects
    """,
    "merge-pr": """
        gh pr merge !--disable-auto
        glab mr merge|accept
        gh|glab api */pulls/*/merge|*/merge_requests/*/merge -X=PUT|--method=PUT|-XPUT
        az repos pr update --status=completed
    """,
    "skip-review": """
        gh pr merge --admin
    """,
    "wipe-device": """
        adb uninstall !-k
        adb shell pm|cmd ... clear|uninstall !-k
        adb shell *pm?clear?*|*pm?uninstall?*
        adb shell ... rm ... /sdcard*|/data/data*|/storage*|databases*|shared_prefs*|files* -r|-R
        emulator -wipe-data
        avdmanager delete avd
        fastboot erase|format|flashall
        fastboot -w
        simctl erase|uninstall|delete !unavailable
        devicectl device uninstall
        ideviceinstaller -U|--uninstall
        ios-deploy -r|--uninstall|--uninstall_only
        gradle|gradlew ... uninstall*|*:uninstall*
        flutter install
    """,
    "kill-by-pattern": """
        pm2 kill
        pm2|supervisorctl stop|delete|del|restart|reload|shutdown
        forever stopall|restartall
        brew services stop|restart|kill
        systemctl stop|restart|disable|mask|kill --user
        launchctl stop|kill|kickstart
        gradle|gradlew --stop
        colima|orb|orbctl stop|restart|delete
        docker desktop stop|restart
        taskkill|taskkill.exe ... /im|//im
        osascript -e=*quit*
    """,
    "deploy-script": """
        gh workflow run *deploy*|*release*|*publish*
        cap|mina|dep|fab ... deploy
        ansible-playbook ... *deploy*|*prod* !--check|-C|--syntax-check|--list-*
        cdk|aws-cdk|sam|serverless|sls|copilot|azd|convex|sanity deploy
        shopify theme push|publish !--unpublished|-u|--development|-d
        amplify push|publish
        railway up|redeploy
        supabase db push !--local
        supabase functions deploy
        vercel promote|rollback|redeploy
        eas update
        fastlane ... release|deploy*|beta|deliver|supply|pilot|upload_to_*|testflight !init|list|download*
        gh-pages -d|--dist
        mkdocs gh-deploy
    """,
    "global-config": """
        yarn config set|unset -H|--home|-g|--global
        npm set|login|adduser !--location=project
        composer|bundle|mise|pdm|pixi|jj config|use|settings ... * * -g|--global|--user
        mise use|unuse -g|--global
        poetry config * * !--local
        conda|mamba|micromamba config --set|--add|--append|--prepend|--remove|--remove-key !--env
        conda|mamba init
        go env -w|-u
        rustup default *
        nvm alias default *
        fnm default *
        pyenv|rbenv|nodenv|goenv|jenv|asdf global *
        asdf set -u|--home
        pnpm setup
        pipx ensurepath
        uv tool|python update-shell
        git lfs install|uninstall !--local|--worktree
        git maintenance start|register
        gh|glab config|alias set
        gh auth login|switch|setup-git|refresh
        gcloud config set|unset
        gcloud config configurations activate|delete
        gcloud auth activate-service-account|configure-docker
        aws configure set|import
        aws eks update-kubeconfig !--kubeconfig
        az account|config set
        kubectl config use-context|use|set*|unset|delete-*|rename-context !--kubeconfig
        docker context use|rm
        defaults write|delete|import|rename
        gsettings|dconf set|write|reset*
        xcode-select -s|--switch|-r|--reset
        launchctl setenv|load|bootstrap|enable|disable
        security add-*|import|set-*
        security default-keychain|list-keychains -s
        mkcert -install|-uninstall
    """,
    "unknown-shell": """
        pwsh|pwsh.exe|powershell|powershell.exe !--version|-v|-Version|-File|-file|*.ps1
        pwsh|pwsh.exe|powershell|powershell.exe -Command|-command|-c
        cmd|cmd.exe ... /c|//c|/k
        nu|csh|tcsh|xonsh|elvish -c
        osascript -e=*do?shell?script*
    """,
    "print-environment": """
        docker inspect --format=*.Env*|-f=*.Env*
        docker compose config !-q|--quiet|--services|--volumes|--images|--profiles|--no-interpolate|-o|--output
        ps eww|auxe|auxeww|axeww
        heroku config !-h
        railway variables !--set
        netlify env:list --plain|--json
        doppler|infisical secrets !set|delete|upload|--only-names
        tmux show-environment|showenv -g
    """,
    "volume-delete": """
        docker volume prune|rm|remove
        docker system prune --volumes|-a|--all
        docker system reset
        docker compose down -v|--volumes
    """,
    "deploy": """
        docker compose up -f=*prod*|--file=*prod*|-p=*prod*|--project-name=*prod*|--profile=*prod*|--context=*prod*
        docker compose up --env-file=*prod*
        docker compose down|stop|restart -f=*prod*|--file=*prod*
        docker compose up ... prod|production
        terraform ... apply -auto-approve|--auto-approve
        pulumi up -y|--yes
        vercel|netlify --prod !build
        serverless|sls|sst|wrangler deploy --stage=prod*|-s=prod*|--env=prod*
        firebase|fly|kamal|eb deploy
        wrangler deploy|publish !--env|-e
        gcloud app|run|functions deploy
        cdk|aws-cdk deploy --require-approval=never
        kubectl apply|replace|patch|scale|set --context=prod*|--context=*-prod*|-n=prod|-n=production
        kubectl rollout restart|undo --context=prod*|--context=*-prod*|-n=prod|-n=production
        helm install|upgrade --kube-context=prod*|--kube-context=*-prod*|-n=prod|-n=production
    """,
    "publish": """
        npm|pnpm|yarn|bun|lerna|changeset|jsr|deno|vsce|ovsx publish|pub|unpublish|deprecate
        yarn npm publish
        yarn workspace * publish
        yarn workspaces foreach ... publish
        npm|pnpm dist-tag|owner add|rm
        semantic-release|release-it|np !--preview|--no-publish|--version
        nx release publish
        cargo release -x|--execute
        cargo workspaces|ws publish
        swift package-registry publish
        eas submit
        cargo publish|yank !-n
        twine upload
        poetry|uv|flit|hatch|pdm|rye|maturin publish|upload
        setup.py ... upload
        gem push|yank
        rake release
        mvn|mvnw ... deploy|release:perform
        gradle|gradlew ... publish|*:publish|publishplugins|publishtosonatype|publish*tomavencentral*
        sbt ... publish|publishsigned
        dotnet nuget push|delete
        nuget|choco push|delete
        dart|flutter pub publish !-n
        mix hex.publish
        pod trunk push|delete
        cabal|stack|anaconda|conda|conan|luarocks upload
        docker|helm|crane|oras push
        docker image|compose|manifest push
        docker ... build --push
        goreleaser release !--snapshot|--skip=*publish*
        gh|glab release create !-d|--draft
    """,
    "print-secret": """
        security find-generic-password|find-internet-password -w|-g
        security dump-keychain|export
        pass|gopass show
        keyring|docker-credential-*|git-credential-* ... get
        rails credentials:show|credentials:fetch|secrets:show
        sops -d|--decrypt !-i|--in-place|--output
        sops decrypt !-i|--in-place|--output
        ansible-vault view
        terraform|pulumi ... output ... *password*|*secret*|*token*|*private_key*|*connection_string* !*_arn|*_name|*_id
        pulumi --show-secrets
        bw get password|item|notes|totp
        op item get --reveal
        doppler|infisical secrets get|download
        git config *.token|*.password|*.oauthtoken --get|--get-all
        heroku auth:token
        heroku config:get *key|*token|*secret|*password|database_url|redis_url
        supabase projects api-keys
        az ... keys list
        aws iam create-access-key
        fly auth token
        az account get-access-token
        aws ecr get-login-password
        aws sts get-session-token|assume-role
        npm|pnpm|yarn config get *token*|*_auth*|*password*
        secret-tool lookup
        gh auth token
        gh auth status -t|--show-token
        gcloud auth ... print-access-token|print-identity-token
        aws configure export-credentials
        aws configure get *secret*|*token*
        git credential|credential-* fill|get
        gpg --export-secret-keys|--export-secret-subkeys
        kubectl config view --raw
        kubectl get secret|secrets|secret/* -o=yaml|-o=json|-o=*.data*|--output=yaml|--output=json|-oyaml|-ojson
        aws secretsmanager get-secret-value
        aws ssm get-parameter* --with-decryption
        gcloud secrets versions access
        az keyvault secret show
        vault kv get
        op read !-o|--out-file
        dotenv|dotenvx list|get
    """,
    "disk-tools": """
        mkfs|mkfs.*|mke2fs|mkswap|mkdosfs|mkntfs|newfs|newfs_*|wipefs|blkdiscard|lvremove|vgremove|pvremove
        fdisk|sfdisk|cfdisk|gdisk|sgdisk|parted !-l|--list|print|-p|--print
        diskutil erase*|partitiondisk|zerodisk|secureerase|reformat|randomdisk|splitpartition|mergepartitions
        diskutil apfs|ap|cs|corestorage|appleraid delete*|erase*
        asr restore --erase
        tmutil delete*|thinlocalsnapshots|disable
        cryptsetup luksformat|erase|lukserase
        zfs|zpool destroy
        nvme format|sanitize
    """,
    "system-change": """
        shutdown|reboot|halt|poweroff
        init|telinit 0|6
        systemctl reboot|poweroff|halt|suspend|hibernate|isolate|rescue
        systemctl stop|restart|disable|mask|kill !--user
        service * stop|restart
        launchctl bootout|unload|remove|reboot
        security delete-*|remove-trusted-cert
        csrutil|spctl|fdesetup disable
        spctl --master-disable|--global-disable
        tccutil reset
        networksetup|systemsetup -set*
        loginctl terminate-*|kill-*
        crontab !-l
        iptables|ip6tables -F|--flush|-P
        nft flush
        mount * *
        umount *
        diskutil unmount*|umount*|eject
        ufw disable|reset
        setenforce|swapoff|useradd|userdel|usermod|deluser|groupdel|passwd|chpasswd|chsh|visudo
        apt|apt-get|dnf|yum remove|purge|autoremove !-s|--simulate
    """,
    "outside-worktree": """
        npm|pnpm|pip config set|delete|unset !--location=project|--site
        npm|pnpm|yarn|docker|az logout
        gh|gcloud auth logout|revoke
    """,
    "git-internals": """
        pre-commit|pre_commit|prek|lefthook|husky install|uninstall|init
        husky !add|set|--version
    """,
    "claude-settings": """
        claude config set|add|remove|rm
        claude mcp add*|remove
        claude plugin install|uninstall|enable|disable
    """,
    "ccmux-files": """
        pip|pipx uninstall ... ccmux
        uv pip|tool uninstall ... ccmux
    """,
    "ccmux-command": """
        ccmux guard allow
        ccmux config set|edit
        ccmux config get --reveal
        ccmux close|prune|merge|redact|swap|answer|rewind|sync|rename|compare|dashboard|__*
        ccmux init -y|--yes
        ccmux new --adopt
        ccmux pr --fix
        ccmux --host
        ccmux trash empty
        ccmux history|memory rm
        ccmux memory mv|promote|edit
        ccmux logs --clean
        ccmux posture --fix
        ccmux reflect --apply
        ccmux tmux setup
    """,
    "other-panes": """
        screen -X=stuff
    """,
    "prompt-others": """
        ccmux send
    """,
}
